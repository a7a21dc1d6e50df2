/** How to tell an installed file that was edited from one that its package manager wrote. */

export interface Packages {
  /** A file of a package that can be run. `store` is where packages are kept, and `own` the package's folder in it. */
  path: RegExp;
  /**
   * `marker`: the manager writes one of `markers` last, so a later file is not its work.
   * `record`: its package's RECORD is later, or has its hash. `read_only`: the manager leaves no file writable.
   */
  proof: 'marker' | 'record' | 'read_only';
  /** From `store`. */
  markers?: string[];
  /** In `own`. An install writes it too, so a package whose other files alone are new was edited. */
  manifest?: string;
}

export const PACKAGES: Packages[] = [
  {
    path: /^(?<store>(.*?\/)??node_modules\/)(?<own>\.bin\/|((?!\.(?!pnpm)).*\/node_modules\/)?(@[^/]+\/)?[^./][^/]*\/|)((?!\.|.*\/\.|build\/Release).*\.([cm]?[jt]s|json)|(?<=bin\/)[^/]+)$/,
    proof: 'marker',
    markers: [
      '.package-lock.json',
      '.modules.yaml',
      '.yarn-integrity',
      '.yarn-state.yml',
      '../bun.lock',
      '../bun.lockb',
    ],
    manifest: 'package.json',
  },
  { path: /^(?<store>(.*\/)?(site|dist)-packages\/)(?!_virtualenv\.|easy-install\.pth).*\.(py|pth)$/, proof: 'record' },
  { path: /^(?<store>(.*\/)?vendor\/).*\.go$/, proof: 'marker', markers: ['modules.txt'] },
  { path: /\/pkg\/mod\/.*@v.*\.go$/, proof: 'read_only' },
  { path: /^(?<store>.*\/registry\/src\/[^/]+\/[^/]+\/).*\.rs$/, proof: 'marker', markers: ['.cargo-ok'] },
  { path: /^(?<store>.*\/repository\/.*\/)[^/]+\.jar$/, proof: 'marker', markers: ['_remote.repositories'] },
];
