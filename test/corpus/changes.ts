import { changes as go } from './go.js';
import { changes as java } from './java.js';
import { changes as javascript } from './javascript.js';
import { changes as make } from './make.js';
import { changes as python } from './python.js';
import { changes as rust } from './rust.js';

export const CHANGES = Object.entries({ python, javascript, go, rust, java, make }).flatMap(([ecosystem, changes]) =>
  changes.map((change) => ({ ...change, name: `${ecosystem}: ${change.name}` })),
);
