/** The mode of approval is a config option. It is also sent as a session mode, which is all that older editors read. */
import type { SessionConfigOption, SessionModeState, SessionUpdate } from '@agentclientprotocol/sdk';
import { UsageError } from '../../protocol/errors.js';
import { isMode, MODES, type Mode } from '../approval.js';

const OPTION = 'mode';

export const configOptionsWith = (currentValue: Mode): SessionConfigOption[] => [
  {
    id: OPTION,
    name: 'Approval',
    description: 'What the task asks before it does',
    category: 'mode',
    type: 'select',
    currentValue,
    options: Object.entries(MODES).map(([value, name]) => ({ value, name })),
  },
];

export const modesWith = (currentModeId: Mode): SessionModeState => ({
  currentModeId,
  availableModes: Object.entries(MODES).map(([id, name]) => ({ id, name })),
});

export const modeUpdates = (mode: Mode): SessionUpdate[] => [
  { sessionUpdate: 'config_option_update', configOptions: configOptionsWith(mode) },
  { sessionUpdate: 'current_mode_update', currentModeId: mode },
];

export function chosenMode(value: unknown, option = OPTION): Mode {
  if (option !== OPTION) throw new UsageError(`The only config option is: ${OPTION}.`);
  if (typeof value === 'string' && isMode(value)) return value;
  throw new UsageError(`The modes are: ${Object.keys(MODES).join(', ')}.`);
}
