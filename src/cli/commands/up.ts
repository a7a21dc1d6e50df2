import { connect } from '../connect.js';
import { json, print } from '../output.js';

export async function up(flags: { json?: boolean }): Promise<number> {
  const info = await connect().up();
  const lines = [
    `Temporal  ${info.address}${info.serverPid ? ` (pid ${info.serverPid})` : ''}`,
    ...(info.ui ? [`UI        ${info.ui}`] : []),
    `Worker    pid ${info.workerPid}, queue ${info.taskQueue}`,
  ];
  await print(flags.json ? json(info) : lines.join('\n'));
  return 0;
}
