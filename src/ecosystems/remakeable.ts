/**
 * Says which ignored files a tool can make again. These rules hold only for what git ignores, since a folder that git
 * tracks is source whatever its name. A name is a path from the workspace, and a folder's may end in a slash.
 */

const anyOf = (words: string): string => `(${words.trim().split(/\s+/).join('|').replaceAll('.', '\\.')})`;

const PACKAGE_FOLDERS = `
  node_modules bower_components jspm_packages .pnpm-store .yarn/cache .yarn/unplugged
  .venv venv .tox .nox site-packages dist-packages __pypackages__`;
const TOOLS_FOLDERS = anyOf(`${PACKAGE_FOLDERS}
  .next .nuxt .svelte-kit .angular .turbo .parcel-cache .vite .docusaurus .nyc_output
  __pycache__ .eggs [^/]+.egg-info htmlcov
  .pytest_cache .mypy_cache .ruff_cache .hypothesis
  .gradle .dart_tool .stack-work dist-newstyle .zig-cache zig-out DerivedData CMakeFiles cmake-build-[^/]+ .ccache .cache`);
const TOOLS_FILES = anyOf('.pyc .pyo .o .obj .class .tsbuildinfo .gcda .gcno .eslintcache .DS_Store .coverage');
/** People use these names too, as in `data/target/`, so they count only where git ignores that very folder. */
const USUAL_OUTPUT = anyOf('build _build .build dist target obj vendor deps Pods coverage');

const MADE_BY_TOOL = new RegExp(`(^|/)${TOOLS_FOLDERS}(/|$)|${TOOLS_FILES}$`);
const INSTALLED = new RegExp(`(^|/)${anyOf(PACKAGE_FOLDERS)}(/|$)`);
const OUTPUT_FOLDER = new RegExp(`(^|/)${USUAL_OUTPUT}/?$`);
const RUN_OUTPUT =
  /(^|\/)(logs?|te?mp|cache|coverage|reports?|test-results|playwright-report)\/|\.(log(\.\d+)?|pid|tmp|lcov|prof)$|(^|\/)(nohup\.out|lcov\.info|(coverage|junit|cover)[^/]*\.\w+)$/;

/** A tool leaves one of these files at the top of a folder that it has made, whatever the folder is called. */
export const TOOL_MARKERS = ['CACHEDIR.TAG', 'pyvenv.cfg', 'conda-meta', 'CMakeCache.txt', 'meson-private'];

/** Whether only a tool would give this name, so that it holds at any depth inside an ignored folder. */
export const isMadeByTool = (name: string): boolean => MADE_BY_TOOL.test(name);

/** Whether the name is in a folder that a package manager fills. */
export const isInstalled = (name: string): boolean => INSTALLED.test(name);

/** Whether a file or folder that git lists as ignored is an installed package or build output. */
export const isRemakeable = (name: string): boolean => isMadeByTool(name) || OUTPUT_FOLDER.test(name);

/** Whether an ignored file is a log or a report, which every run is expected to write over. */
export const isRunOutput = (name: string): boolean => RUN_OUTPUT.test(name);
