/** A checkout as the task's commands see it: at its source's path too, and with files that are not in its own folder. */
import { join } from 'node:path';
import { lentRules } from '../../exec/sandbox/checkout.js';
import type { Rule } from '../../exec/sandbox/rules.js';
import { isWithin, rebased } from '../../os/paths.js';
import type { Checkout } from '../../protocol/checkout.js';
import { Outside } from './outside.js';

export class InCheckout {
  /** The view of the folders and files that the checkout has from its source. */
  readonly lent: Outside;

  /** What is `granted` inside the source is the person's real file, for commands too. */
  constructor(
    private readonly checkout: Checkout,
    private readonly granted: string[],
  ) {
    const rules = (): Rule[] => [{ path: '/', access: 'read' }, ...lentRules(checkout, checkout.path, 'write')];
    this.lent = new Outside(rules);
  }

  /** A path that a command printed leads to the same file for a file tool. */
  ownPathOf(path: string): string {
    const { shownAt, standsInFor, path: own } = this.checkout;
    const shown = [shownAt, standsInFor].find((each) => each && isWithin(each, path));
    return shown && !this.granted.some((each) => isWithin(each, path)) ? rebased(path, shown, own) : path;
  }

  isLent(path: string): boolean {
    const { layered, readOnly, path: own } = this.checkout;
    return [...layered, ...readOnly].some(({ name }) => isWithin(join(own, name), path)) && this.lent.covers(path);
  }
}
