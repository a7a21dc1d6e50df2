/** Works out what a new plan has taken from the one before it. */
import type { StepChange } from '../protocol/evidence.js';
import type { Step } from '../protocol/task.js';

const KEPT_CHANGES = 50;
/** Two titles that share this much of the shorter one's words name the same step. */
const ALIKE = 0.5;
const FILLERS = new Set('a add all an and for in it make of on that the to update with write'.split(' '));

/** Only a word's start counts, so that "parse", "parser" and "parsing" are one. */
const stemsOf = (title: string): Set<string> =>
  new Set(
    (title.toLowerCase().match(/[\p{L}\p{N}]+/gu) ?? []).flatMap((word) => (FILLERS.has(word) ? [] : word.slice(0, 4))),
  );

function likeness(one: Set<string>, other: Set<string>): number {
  return [...one].filter((stem) => other.has(stem)).length / (Math.min(one.size, other.size) || 1);
}

/**
 * Finds what each step has become: the step with its title, or else a new one with a like title.
 * A step with no check may also be put in other words altogether, by a new one in its place.
 */
function successorsIn(before: Step[], after: Step[]): (Step | undefined)[] {
  const isNew = (step: Step): boolean =>
    !before.some(({ title, check }) => title === step.title || (check && check === step.check));
  const added = after.filter(isNew).map((step) => ({ step, stems: stemsOf(step.title) }));
  const alike = before.map(({ title }) => {
    const stems = stemsOf(title);
    const scored = added.map((each) => ({ ...each, score: likeness(stems, each.stems) }));
    const [best] = scored.filter(({ score }) => score >= ALIKE).sort((a, b) => b.score - a.score);
    return after.find((step) => step.title === title) ?? best?.step;
  });
  return alike.map((found, at) => {
    const inPlace = after[at];
    const isFree = inPlace && !before[at]?.check && isNew(inPlace) && !alike.includes(inPlace);
    return found ?? (isFree ? inPlace : undefined);
  });
}

/**
 * Lists the steps that a new plan dropped or whose check it changed.
 * A step does not count if it was only reworded, was already done, or has since come back.
 */
export function revised(earlier: StepChange[], before: Step[], after: Step[]): StepChange[] {
  const isKept = ({ title, check }: Pick<Step, 'title' | 'check'>): boolean =>
    after.some((step) => (check ? step.check === check : step.title === title));
  const successors = successorsIn(before, after);
  const changes = before.flatMap(({ title, check, tick, lapsed }, at): StepChange[] => {
    const now = successors[at];
    const isDone = tick && !lapsed && now?.title !== title;
    if (isKept({ title, check }) || isDone || (now && !check)) return [];
    return [now ? { title, change: 'check_changed', check, now: now.check } : { title, change: 'dropped', check }];
  });
  return [...earlier.filter((each) => !isKept(each)), ...changes].slice(-KEPT_CHANGES);
}
