/** How to tell an installed file that was edited from one that its package manager wrote. */

export interface Packages {
  /**
   * Matches a file of a package that can be run.
   * The group `store` is where packages are kept, and `own` is the package's folder in it.
   */
  path: RegExp;
  /**
   * How to tell that the package manager wrote a file:
   * - `marker`: it writes one of `markers` last, so a file that is newer is not its work.
   * - `record`: the package's RECORD is newer than the file, or has its hash.
   * - `read_only`: it leaves no file writable.
   */
  proof: 'marker' | 'record' | 'read_only';
  /** These paths are relative to `store`. */
  markers?: string[];
  /** A file in `own` that every install writes. If a package has new files but an old manifest, it was edited. */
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
