/** The looks around commands may take a twentieth of a task's time, so a large workspace gets fewer of them. */
const SHARE = 0.05;
/** A small workspace may run this far ahead of that, since its looks are too short to be felt. */
const BURST_MS = 2000;
const FEW_FILES = 5000;
/** One long look, such as the first, must not put off the next for minutes. */
const DEAREST_MS = 1000;

export class Allowance {
  files = 0;
  /** When the time spent so far will have been earned. */
  private paidAt = 0;

  get isQuick(): boolean {
    return this.files <= FEW_FILES;
  }

  waitMs(): number {
    return Math.max(0, this.paidAt - Date.now() - (this.isQuick ? BURST_MS / SHARE : 0));
  }

  spend(began: number): void {
    this.paidAt = Math.max(this.paidAt, began) + Math.min(Date.now() - began, DEAREST_MS) / SHARE;
  }
}
