// Works on a goal in the current folder until a check passes: node fix.js GOAL CHECK
import { Dogged } from 'dogged';

const [goal = 'Fix the failing test', check = 'npm test'] = process.argv.slice(2);

// Without `ephemeral`, the task would go on after this program has ended.
const dogged = new Dogged({ ephemeral: true });
try {
  const task = await dogged.start({ goal, checks: [check] });
  for await (const event of task.events({ after: 0 })) {
    if (event.type === 'action') console.log(event.display);
  }
  const { stoppedBy, answer } = await task.wait();
  console.log(`${stoppedBy}: ${answer}`);
} finally {
  await dogged.close();
}
