import { findWorkspace } from '../../client/settings.js';
import { configFolder, homePath } from '../../config/paths.js';
import { oneLine, printable } from '../../text/strings.js';
import { readActions } from '../../tools/library/actions.js';
import { json, painter, print, tell } from '../output.js';

/** Exits 1 if any file is broken. */
export async function actions(flags: { cwd?: string; json?: boolean }): Promise<number> {
  const errors: string[] = [];
  const personal = { configFolder: configFolder(process.env), home: homePath(process.env) };
  const library = readActions(findWorkspace(flags.cwd ?? '.'), personal, (fault) => errors.push(fault));
  const paint = painter(process.stdout);
  const listed = library.map(({ name, description, path, parameters, body, observer }) => {
    const steps = 'steps' in body ? body.steps.map(({ action }) => action) : undefined;
    return {
      name,
      description,
      path,
      type: steps ? 'divisible' : 'atomic',
      parameters,
      steps,
      observer: observer !== undefined,
    };
  });
  if (flags.json) await print(json({ actions: listed, errors }, 2));
  for (const { name, description, parameters, steps, observer } of flags.json ? [] : listed) {
    const inputs = Object.keys(parameters.properties).map((key) =>
      parameters.required.includes(key) ? key : `${key}?`,
    );
    const notes = [steps?.join(' → '), observer && 'observed'].filter(Boolean).join('; ');
    await print(
      `${paint('bold', name)}(${inputs.join(', ')})  ${oneLine(description, 200)}${notes ? paint('dim', `  [${printable(notes)}]`) : ''}`,
    );
  }
  for (const error of errors) tell(`✗ ${error}`);
  if (library.length + errors.length === 0) tell('There are no actions. Add one as .dogged/actions/NAME.yaml');
  return errors.length > 0 ? 1 : 0;
}
