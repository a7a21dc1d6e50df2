/** Looks around commands may take this share of a task's time, so a large workspace gets fewer of them. */
const TIME_SHARE = 0.05;
/** A small workspace may exceed its share by this much, since its looks are too short to be noticed. */
const BURST_MS = 2000;
const SMALL_WORKSPACE_FILES = 5000;
/** A look is charged at most this, so that one long look, such as the first, does not put off the next for minutes. */
const MAX_CHARGE_MS = 1000;

/** A rate limit on looks, by the time that they take. */
export class Allowance {
  files = 0;
  /** The moment at which the task will have run long enough to have earned the time spent on looks so far. */
  private paidAt = 0;

  get isQuick(): boolean {
    return this.files <= SMALL_WORKSPACE_FILES;
  }

  waitMs(): number {
    return Math.max(0, this.paidAt - Date.now() - (this.isQuick ? BURST_MS / TIME_SHARE : 0));
  }

  spend(began: number): void {
    this.paidAt = Math.max(this.paidAt, began) + Math.min(Date.now() - began, MAX_CHARGE_MS) / TIME_SHARE;
  }
}
