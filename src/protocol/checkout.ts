/** Where a checkout's parts are. Its schema is in a file apart, so that a task's supervisor need not load zod. */
import { dirname, join } from 'node:path';
import type { Checkout, Lent } from './checkout-schema.js';

export type { Checkout, Lent };

type Placed = Pick<Checkout, 'path'>;

/** The folder that holds a checkout and dogged's records of it. To remove it is to remove the checkout. */
export const holderOf = ({ path }: Placed): string => dirname(path);

/** The layers are laid out here as the checkout is. */
export const layersOf = (checkout: Placed): string => join(holderOf(checkout), '.layers');
