import { connect } from '../connect.js';
import { tell } from '../output.js';

export async function down(): Promise<number> {
  const dogged = connect();
  tell((await dogged.down()) ? 'The engine is stopped.' : 'The engine was not running.');
  if ((await dogged.tend()) === 'stopped')
    tell('Open tasks, and their running commands, are kept. They go on after: dogged up');
  return 0;
}
