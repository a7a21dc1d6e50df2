import { connect, tendEngine } from '../connect.js';
import { isTerminal, json, painter, print } from '../output.js';
import { statusReport } from '../reports.js';

export async function status(id: string, flags: { json?: boolean }): Promise<number> {
  const dogged = connect();
  const task = await dogged.find(id);
  const status = await task.status();
  await print(
    flags.json
      ? json({ ...status, ui: task.uiUrl ?? null }, 2)
      : statusReport(status, task.uiUrl, painter(process.stdout), isTerminal(process.stdout)),
  );
  await tendEngine(dogged);
  return 0;
}
