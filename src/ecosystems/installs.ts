/** How each ecosystem names a project's dependencies, and installs exactly those. */

export interface Installer {
  /** The command applies to a folder that has this file. */
  file: RegExp;
  /** A change to one of these files, in that folder or below, may change what is installed. */
  reads: RegExp;
  /** `file` is the name that matched, quoted for the shell. `venv` is the folder's virtual environment, if it has one. */
  command(file: string, venv: string | undefined): string;
  /** It writes outside the project's folder, so it runs only in a sandbox. */
  isGlobal?: true;
}

const NODE = /^(package(-lock)?\.json|npm-shrinkwrap\.json|pnpm-(lock|workspace)\.yaml|yarn\.lock|bun\.lockb?)$/;
const PYTHON = /^(pyproject\.toml|(uv|poetry|pdm)\.lock|Pipfile(\.lock)?)$/;
const REQUIREMENTS = /^([\w.-]+[-_])?requirements([-_][\w.-]+)?\.txt$/;

/** pnpm would stop to ask before it replaces packages that came from another store. */
const PNPM_UNASKED = '--config.confirmModulesPurge=false';

export const VENVS = ['.venv', 'venv'];

/** With no virtual environment, packages go to the home, which the sandbox throws away. */
const pip = (venv: string | undefined): string =>
  `${venv ? `${venv}/bin/python` : 'PIP_BREAK_SYSTEM_PACKAGES=1 python3'} -m pip install -q`;

/**
 * Of the rows that share a `reads`, the first whose file is there counts.
 * Go, Cargo, Maven and Gradle have no row, since their test commands fetch what they need.
 */
export const INSTALLERS: Installer[] = [
  { file: /^pnpm-lock\.yaml$/, reads: NODE, command: () => `pnpm install --frozen-lockfile ${PNPM_UNASKED}` },
  { file: /^yarn\.lock$/, reads: NODE, command: () => 'yarn install --frozen-lockfile' },
  { file: /^bun\.lockb?$/, reads: NODE, command: () => 'bun install --frozen-lockfile' },
  { file: /^(package-lock|npm-shrinkwrap)\.json$/, reads: NODE, command: () => 'npm ci --no-audit --no-fund' },
  { file: /^package\.json$/, reads: NODE, command: () => 'npm install --no-package-lock --no-audit --no-fund' },
  // Without `--inexact`, uv would remove the extras that the person chose, and the test runner may be one.
  { file: /^uv\.lock$/, reads: PYTHON, command: () => 'uv sync --locked --inexact' },
  { file: /^poetry\.lock$/, reads: PYTHON, command: () => 'poetry install --no-interaction', isGlobal: true },
  { file: /^pdm\.lock$/, reads: PYTHON, command: () => 'pdm sync' },
  { file: /^Pipfile\.lock$/, reads: PYTHON, command: () => 'pipenv install --deploy --dev', isGlobal: true },
  { file: /^pyproject\.toml$/, reads: PYTHON, command: (_, venv) => `${pip(venv)} -e .`, isGlobal: true },
  { file: REQUIREMENTS, reads: REQUIREMENTS, command: (file, venv) => `${pip(venv)} -r ${file}`, isGlobal: true },
  { file: /^Gemfile\.lock$/, reads: /^Gemfile(\.lock)?$/, command: () => 'bundle install', isGlobal: true },
  { file: /^composer\.lock$/, reads: /^composer\.(json|lock)$/, command: () => 'composer install --no-interaction' },
];

/** These files say much else too. Only the entries whose keys match are about dependencies. */
export const MANIFESTS = /^(package\.json|composer\.json|pyproject\.toml)$/;
export const DEPENDENCY_KEYS = /dependenc|^(require|overrides|resolutions|workspaces|sources)/i;
