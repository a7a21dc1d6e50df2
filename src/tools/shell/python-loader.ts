/**
 * Makes the Python program that runs the model's Python.
 * It reads the code from descriptor 3, and keeps its own lines out of tracebacks.
 */
import { NOT_YET } from '../../protocol/actions.js';

export type PythonRole = 'plain' | 'action' | 'observer' | 'block';

/** Starts the last line of a block's output, which lists the helper functions that the block called. */
export const CALLS_MARK = '@@dogged-calls ';

const INPUTS = `
    inputs = json.loads(os.environ['DOGGED_INPUTS'])
    scope.update(inputs)
    scope.update(inputs=inputs, outputs=json.loads(os.environ['DOGGED_OUTPUTS']))`;

/** What each role does before the code, and after it. `status` is how the code ended. */
const ROLES: Record<PythonRole, [before: string, after: string]> = {
  plain: ['', ''],
  action: [INPUTS, ''],
  observer: [
    `${INPUTS}
    scope.update(output=json.loads(os.environ['DOGGED_OUTPUT_JSON']), success=None, message=None)`,
    `
    if scope.get('message') is not None:
        print(scope['message'])
    status = ${NOT_YET} if status or scope.get('success') is None else 0 if scope['success'] else 1`,
  ],
  block: [
    `
    calls = []
    def helper(name, parameters):
        def call(*values, **named):
            if len(values) > len(parameters):
                raise TypeError(name + '() takes ' + ', '.join(parameters))
            entry = [name, json.loads(json.dumps(dict(zip(parameters, values), **named)))]
            if len(calls) == 50 or len(json.dumps(calls + [entry])) > 20000:
                raise ValueError('too many calls of helper functions, or too long arguments, for one block')
            calls.append(entry)
        return call
    for function, (name, parameters) in json.loads(os.environ['DOGGED_HELPERS']).items():
        scope[function] = helper(name, parameters)
    pid = os.getpid()`,
    `
    if os.getpid() == pid:
        sys.__stdout__.flush()
        os.write(1, ('\\n${CALLS_MARK}' + json.dumps(calls) + '\\n').encode())`,
  ],
};

export function pythonLoader(role: PythonRole): string {
  const [before, after] = ROLES[role];
  return `
def _load():
    import sys
    # A json.py in the workspace must not stand in for ours.
    folders, sys.path = sys.path, [folder for folder in sys.path if folder]
    import json, linecache, os, traceback
    sys.path = folders
    scope = globals()
    del scope['_load']
    scope['WORKSPACE'] = os.environ['WORKSPACE']
    with open(3, encoding='utf-8') as source:
        code = source.read()
    linecache.cache['<code>'] = (len(code), None, code.splitlines(True), '<code>')${before}
    status = 0
    try:
        exec(compile(code, '<code>', 'exec'), scope)
    except SystemExit as leaving:
        status = leaving.code
    except Exception as error:
        traceback.print_exception(type(error), error, error.__traceback__.tb_next)
        status = 1${after}
    sys.exit(status)
_load()
`;
}
