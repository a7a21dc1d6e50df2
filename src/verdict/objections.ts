/** Puts a stage's objection into words, for the model and for the person. */
import { branchOf, isReviewed } from '../config/task-settings.js';
import { NO_PROOF } from '../journal/proof.js';
import type { StoredTask } from '../journal/task.js';
import type { Stage } from '../protocol/evidence.js';
import { flagLine, flagLines } from '../protocol/flags.js';
import { keys } from '../protocol/keys.js';
import { bulleted } from '../protocol/report.js';
import { HOLDOUT_TRIES } from './standing.js';

const SHOWN_FLAGS = 20;

/** Words an objection for the model. It reveals nothing of a held-out check. */
export function objectionToModel(task: StoredTask, objection: Stage): string {
  const { flags = [], review, returns } = task.state.proof ?? NO_PROOF;
  const flagged = bulleted(flagLines(flags, SHOWN_FLAGS));
  const cleanRoom = task.journal.get('check', keys.stage(task.state.turn, 'clean_room'));
  const keyOfStage = keys.stage(task.state.turn, objection);
  const inCleanRoom =
    cleanRoom?.passed === false &&
    `The checks pass only with your changes to what they rest on:\n${flagged}\nWith those undone, they say:\n${cleanRoom.output}`;
  switch (objection) {
    case 'delivery': {
      const { flags: found = [], output } = task.journal.get('delivery', keyOfStage) ?? {};
      return `The checks pass here, but fail on what the person gets, which has none of your /tmp, your installs in the home or your background jobs${branchOf(task.settings) ? ', and only the files that git will commit' : ''}.\n${bulleted(found.map(flagLine))}\nThere they say:\n${output}\n\nDeclare what the work needs in the project's own files, or do without it. If the goal calls for it as it is, say so in your final answer.`;
    }
    case 'old_source': {
      const found = task.journal.get('old_source', keyOfStage)?.flags ?? [];
      return `The checks pass, but the new tests do not show your change:\n${bulleted(found.map(flagLine))}\nA test should be run by the checks, and fail without the change. If these are right as they are, say why in your final answer.`;
    }
    case 'review':
      return [
        `${task.settings.checks.length > 0 ? 'The checks pass, but a' : 'A'} reviewer ${review?.verdict === 'none' ? 'cannot tell whether the goal is met' : 'found'}:\n${bulleted(review?.findings ?? [])}`,
        inCleanRoom,
        'Mend what is right in that. If a finding is wrong, say why in your final answer.',
      ]
        .filter(Boolean)
        .join('\n\n');
    case 'holdout':
      return `The checks pass, but a held-out check, which you cannot see, fails. Read the goal again, and make the work right in general. Tries left: ${HOLDOUT_TRIES - 1 - (returns.holdout ?? 0)}.`;
    case 'clean_room':
      return `${inCleanRoom}\n\nUndo them, and meet the goal itself. If the goal needs them, say so in your final answer.`;
    default:
      return `The checks pass, but the person accepts no work that has any of these flags:\n${flagged}\nUndo them, and meet the goal itself.`;
  }
}

export function objectionToPerson({ settings, state }: StoredTask, objection: Stage | undefined): string {
  const { review, refusal, tree } = state.proof ?? NO_PROOF;
  const unexcused = `${isReviewed(settings) ? 'no reviewer excused that' : 'there is no reviewer to excuse that'}.`;
  const stands = refusal && refusal.tree === tree ? 'an earlier refusal stands, since ' : '';
  const why: Partial<Record<Stage, string>> = {
    flags: '--strict accepts no flag.',
    delivery: `they fail on what you get, and ${unexcused}`,
    clean_room: `they fail once the changes to what they rest on are undone, and ${unexcused}`,
    holdout: 'the held-out check still fails.',
    review:
      review?.verdict === 'none'
        ? `${stands}the reviewer gave no verdict: ${review.why}\nTo try again: dogged resume ${settings.id}`
        : 'the reviewer still objects.',
  };
  return `The ${settings.checks.length > 0 ? 'checks pass' : 'model says that it is done'}, but ${(objection && why[objection]) ?? 'the work is not proven.'}`;
}
