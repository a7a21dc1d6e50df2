/** These slash commands change how the task works. */
import { readUserConfig } from '../../config/user-config.js';
import { UsageError } from '../../protocol/errors.js';
import { oneLine, printable } from '../../text/strings.js';
import { isMode, MODES } from '../approval.js';
import type { Slash } from './command.js';
import type { Session } from './session.js';

const factsOf = ({ task, facts }: Session): Session['facts'] => task?.status() ?? facts;

export const SETTINGS_COMMANDS: Record<string, Slash> = {
  '/model': {
    help: 'go on with that model',
    argument: '[NAME]',
    async run(session, model) {
      if (model) await session.configure({ model });
      const named = model ? [] : Object.keys((await readUserConfig(process.env)).models ?? {});
      const others = named.length > 0 ? ` The config file names: ${named.join(', ')}.` : '';
      session.note(printable(`The model is ${factsOf(session).model}.${others}`));
    },
  },
  '/approve': {
    help: 'never, writes or always; Shift-Tab switches',
    argument: '[MODE]',
    async run(session, given) {
      // This toggles rather than cycling through all three modes, which would pass through `never` and let a waiting
      // action go.
      const approve = given || (factsOf(session).approve === 'writes' ? 'never' : 'writes');
      if (!isMode(approve))
        throw new UsageError(
          `There is no mode "${oneLine(given, 40)}". Give one of: ${Object.keys(MODES).join(', ')}.`,
        );
      await session.configure({ approve });
      session.note(`${MODES[approve]} (${approve}).`);
    },
  },
  '/reasoning': {
    help: "show or hide the model's reasoning",
    async run(session) {
      const { flags } = session.options;
      await session.configure({ reasoning: !flags.reasoning });
      flags.reasoning = !flags.reasoning;
      session.note(`The model's reasoning is ${flags.reasoning ? 'shown' : 'hidden'}.`);
    },
  },
};
