import { connect } from '../connect.js';
import { tell } from '../output.js';

export async function pause(id: string): Promise<number> {
  const task = await connect().find(id);
  if (await task.pause())
    tell(`Task ${task.id} holds once what is running has finished. To go on: dogged resume ${task.id}`);
  else tell(`Task ${task.id} has already ended.`);
  return 0;
}
