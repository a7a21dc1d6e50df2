/**
 * Each package tool is asked where its registries are by having it fetch one tiny package into an empty cache.
 * A script runs in an empty folder, and each URL that it prints after `source` counts too.
 */

export interface Probe {
  name: string;
  /** This matches the command line of a process that uses the tool's registries. */
  inUse: RegExp;
  script: string;
}

const PACKAGE_JSON = `echo '{"name":"probe","version":"1.0.0","dependencies":{"is-number":"7.0.0"}}' > package.json`;
const GRADLE_BUILD = `
repositories { mavenCentral(); gradlePluginPortal(); google() }
repositories.each { println "source $it.url" }
repositories.remove(repositories.last())
configurations.detachedConfiguration(dependencies.create('org.gradle.toolchains:foojay-resolver:0.8.0@pom')).incoming.artifactView { lenient true }.files.files`;
/** A project's wrapper is the model's to change, so the copy that it once downloaded to the person's home stands in for it. */
const onPathOr = (program: string, pattern: string): string =>
  `"$(command -v ${program} || ls -d ${pattern} | tail -1)"`;

export const PROBES: Probe[] = [
  {
    name: 'npm',
    inUse: /\b(p?np[mx]|yarn|corepack)\b/,
    script: 'npm pack --cache "$PWD/cache" --ignore-scripts is-number@7.0.0',
  },
  {
    name: 'pnpm',
    inUse: /\bpnp[mx]\b/,
    script: `${PACKAGE_JSON}; pnpm install --ignore-scripts --store-dir store --config.cache-dir=cache`,
  },
  {
    name: 'yarn',
    inUse: /\byarn\b/,
    script: `${PACKAGE_JSON}; YARN_CACHE_FOLDER="$PWD/cache" YARN_GLOBAL_FOLDER="$PWD/global" yarn install`,
  },
  { name: 'bun', inUse: /\bbunx?\b/, script: `${PACKAGE_JSON}; BUN_INSTALL_CACHE_DIR="$PWD/cache" bun install` },
  {
    name: 'uv',
    inUse: /\buvx?\b/,
    script: 'uv pip install --no-cache --no-deps --target packages six==1.16.0',
  },
  {
    name: 'pip',
    inUse: /\b(pip[\d.x]*|pipenv|poetry|pdm|hatch|uvx?)\b/,
    script: `get() { "$1" -m pip --disable-pip-version-check download --no-cache-dir --no-deps six==1.16.0; }
      export PIP_REQUIRE_VIRTUALENV=0; get python3 || { python3 -m venv venv && get venv/bin/python; }`,
  },
  {
    name: 'go',
    inUse: /\bgo (build|generate|get|install|list|mod|run|test|tool|vet|work)\b/,
    script: `for url in $(go env GOSUMDB | grep -v '^off$' | sed 's/+.*//'); do echo "source https://$url"; done
      GOPATH="$PWD/path" GOMODCACHE="$PWD/cache" GOFLAGS=-modcacherw go mod download github.com/google/uuid@v1.6.0`,
  },
  {
    name: 'cargo',
    inUse: /\bcargo\b/,
    script: `mkdir home src; touch src/lib.rs; cp "\${CARGO_HOME:-$HOME/.cargo}"/config* home
      printf '[package]\\nname = "probe"\\nversion = "1.0.0"\\n[dependencies]\\nitoa = "=1.0.0"\\n[workspace]\\n' > Cargo.toml
      CARGO_HOME="$PWD/home" cargo fetch`,
  },
  {
    name: 'maven',
    inUse: /\b(mvn[wd]?|maven)\b/,
    script: `echo '<project><modelVersion>4.0.0</modelVersion><groupId>probe</groupId><artifactId>probe</artifactId><version>1</version>
      <packaging>pom</packaging><dependencyManagement><dependencies><dependency><groupId>org.junit</groupId><artifactId>junit-bom</artifactId>
      <version>5.10.0</version><type>pom</type><scope>import</scope></dependency></dependencies></dependencyManagement></project>' > pom.xml
      ${onPathOr('mvn', '~/.m2/wrapper/dists/*/*/{,*/}bin/mvn')} -B -Dmaven.repo.local="$PWD/cache" validate`,
  },
  {
    name: 'gradle',
    inUse: /\bgradlew?\b/i,
    script: `touch settings.gradle; cat > build.gradle <<'END'${GRADLE_BUILD}\nEND
      ${onPathOr('gradle', '{"$GRADLE_USER_HOME",~/.gradle}/wrapper/dists/*/*/*/bin/gradle')} --no-daemon --refresh-dependencies -q help`,
  },
  { name: 'gem', inUse: /\b(gem|bundler?)\b/, script: 'GEM_SPEC_CACHE="$PWD/cache" gem fetch rake -v 13.0.6' },
  {
    name: 'composer',
    inUse: /\bcomposer\b/,
    script: 'COMPOSER_CACHE_DIR="$PWD/cache" composer require --no-plugins --no-scripts psr/log:1.1.4',
  },
];
