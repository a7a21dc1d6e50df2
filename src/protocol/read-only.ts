/** This is kept apart from the policy's schema, which each supervisor would otherwise take the time to load. */
import type { Policy } from './sandbox.js';

export const canOnlyRead = ({ mode, allowWrite }: Policy): boolean => mode === 'read-only' && allowWrite.length === 0;
