/**
 * How true a ratchet's verdicts are. A scripted model changes how often a real program parses its input, so the true
 * cost of each round is known. hyperfine times it, while a load on every core comes and goes.
 */
import { dirname } from 'node:path';
import { execa } from 'execa';
import { programFrom } from '../../test/release/programs.js';
import { busyLoad } from '../../test/support/load.js';
import { random } from '../../test/support/random.js';
import { repository, roundOf, write } from '../../test/support/rounds.js';
import { markdownTable } from '../table.js';
import { withMachine } from './machine.js';
import { fixed, median } from './measure.js';

/** One task could not take all the gains, since its program would soon be too quick to time. */
const TASKS = 10;
/** Each task tries these factors of its cost, in a random order. */
const FACTORS = [1, 1, 1, 1, 1, 1.1, 0.95, 0.9, 0.7, 0.7];
/** A much shorter program would be favoured by the scheduler, and its time would not follow its work. */
const FIRST_PASSES = 2000;
const NAMES: Record<number, string> = {
  1: 'No change',
  1.1: '10 % slower',
  0.95: '5 % faster',
  0.9: '10 % faster',
  0.7: '30 % faster',
};

const program = (passes: number, note: string): string => `# ${note}
open my $file, '<', 'rows.csv' or die;
my @rows = <$file>;
my $total;
for (1 .. ${passes}) { $total = 0; $total += (split /,/)[2] for @rows }
print "$total\\n";
`;
const ROWS = Array.from({ length: 400 }, (_, at) => `${at},name ${at},${at % 7},note`).join('\n');
const FLAGS = ['--minimize', "hyperfine -N --runs 1 'perl total.pl'", '--check', 'perl total.pl | grep -x 1197'];

const REFERENCE_PAIRS = 100;

/**
 * Times the delivered program against the first, under the same load and far more often than dogged does. The work that
 * was saved is not the time that was saved, since Perl must start, and the scheduler favours a short program.
 */
async function referenceRatio(hyperfine: string, cwd: string): Promise<number> {
  const timeOf = async (file: string): Promise<number> => {
    const args = ['-N', '--runs', '1', '--style', 'none', '--export-json', '-', `perl ${file}`];
    // Linux shares the processor among sessions, and dogged's commands have one of their own.
    return JSON.parse((await execa(hyperfine, args, { cwd, detached: true })).stdout).results[0].mean;
  };
  const ratios: number[] = [];
  while (ratios.length < REFERENCE_PAIRS) {
    const times: Record<string, number> = {};
    for (const file of ratios.length % 2 ? ['first.pl', 'total.pl'] : ['total.pl', 'first.pl'])
      times[file] = await timeOf(file);
    ratios.push(times['total.pl'] / times['first.pl']);
  }
  return median(ratios);
}

type Tried = { factor: number; isKept: boolean; runs: number };

export async function ratchet(): Promise<string> {
  const hyperfine = await programFrom('hyperfine', 'hyperfine');
  const load = busyLoad(1);
  const tried: Tried[] = [];
  const errors: number[] = [];
  let held = 0;
  await withMachine(async (machine) => {
    const env = { PATH: `${machine.env.PATH}:${dirname(hyperfine)}` };
    for (let number = 0; number < TASKS; number++) {
      const next = random(number);
      const left = [...FACTORS];
      const factors = FACTORS.flatMap(() => left.splice(next.below(left.length), 1));
      const work = (): number =>
        task
          .entries('round')
          .reduce((cost, { round, outcome }) => cost * (outcome === 'kept' ? factors[round - 1] : 1), 1);
      const move = (round: number) =>
        write('total.pl', program(Math.round(FIRST_PASSES * work() * factors[round - 1]), `round ${round}`));
      const task = await machine.task((request) => (request.turn === 0 ? move(roundOf(request)) : 'Done.'), {
        'total.pl': program(FIRST_PASSES, 'start'),
        'rows.csv': ROWS,
      });
      task.goal = 'Make total.pl faster';
      repository(task);
      const limit = `${factors.length}`;
      const { metric, stderr } = await task.run([...FLAGS, '--rounds', limit, '--patience', limit], {
        env,
        timeout: 3_600_000,
      });
      if (metric?.rounds !== factors.length) throw new Error(stderr);
      let runs = 0;
      for (const { type, round, outcome } of task.entries()) {
        if (type === 'round') tried.push({ factor: factors[round - 1], isKept: outcome === 'kept', runs });
        runs = type === 'round' ? 0 : runs + (type === 'pair' ? 2 : 0);
      }
      const [low, high] = metric.interval ?? [metric.best, metric.best];
      task.write('first.pl', program(FIRST_PASSES, 'start'));
      const reference = await referenceRatio(hyperfine, task.workspace);
      const shares = [work(), reference, low / metric.start, metric.best / metric.start, high / metric.start];
      console.error(
        `Work, reference, and dogged's low, figure and high: ${shares.map((each) => fixed(each, 3)).join(', ')}`,
      );
      errors.push(100 * Math.abs(metric.best / metric.start - reference));
      held += Number(low <= reference * metric.start && reference * metric.start <= high);
    }
  }).finally(load.stop);
  const rows = [...new Set(FACTORS)].map((factor) => {
    const alike = tried.filter((each) => each.factor === factor);
    const kept = alike.filter(({ isKept }) => isKept).length;
    return [NAMES[factor], `${kept} of ${alike.length}`, fixed(median(alike.map(({ runs }) => runs)))];
  });
  const figures = `The ${TASKS} reported gains were off by a median of ${fixed(median(errors), 1)} points, and at most ${fixed(Math.max(...errors), 1)}. ${held} of their intervals held the reference.`;
  return `${markdownTable(['Round', 'Kept', 'Runs of the metric, median'], rows)}\n\n${figures}`;
}
