import { anyOf, CHARACTER, DOUBLE_QUOTED, type Ecosystem, NEVER, withSlashComments } from './ecosystem.js';

const SKIPS_TESTS = /skip|ignore|-D(test|groups|excludedGroups|surefire)|fail-never|-fn\b|-x test/i;

export const java: Ecosystem = {
  name: 'Java',
  source: /\.(java|kt)$/,
  tests: /(?<!src\/main\/.*)(^|\/)(Test[A-Z]\w*|\w+(Tests?|IT|TestCase))\.(java|kt)$/,
  tokens: withSlashComments(/"""[\s\S]*?(?:"""|$)/, DOUBLE_QUOTED, CHARACTER),
  defines: anyOf(
    /^(?:@\w+ )*(?:\w+ )*(?:class|record|enum|interface|fun|val) (\w+|`.*`)/,
    /^(?:@\w+ )*(?!return |new |throw |else )(?:[\w.<>[\],?]+ )+(\w+)(?:\(| =)/,
  ),
  declaresTest: /^@(Test|ParameterizedTest|RepeatedTest|TestFactory)\b/,
  imports: /^import\b/,
  skips: /@([\w.]+\.)?(Disabled\w*|Ignore|Enabled\w+|Tag)\b|\b(assume\w+|abort)\(|enabled ?= ?false/,
  mocks: /\b(Mockito|mock|mockStatic|spy|doReturn|when)[.(]|@(Mock|Spy|MockBean)\b/,
  fixtures: /^@(Before|After)\w*\b|^@(Rule|ClassRule|RegisterExtension)\b|^static \{/,
  interferes: /\b(System\.exit|halt)\(0\)/,
  hooks: [
    { path: /(^|\/)META-INF\/services\/org\.(junit|testng)/ },
    { path: /(^|\/)org\/(junit|testng|opentest4j|assertj|hamcrest)\// },
    { path: /(^|\/)(\.mvn\/extensions\.xml|init\.gradle(\.kts)?)$/ },
  ],
  settings: [
    {
      path: /(^|\/)pom\.xml$/,
      format: 'fragments',
      keys: anyOf(
        /(?<=(?:surefire|failsafe)-plugin<\/artifactId>(?:(?!<\/plugin>).){0,300})<(?:configuration|executions)>.*?<\/plugin>/,
        /<(?:skip\w*|maven\.test[\w.]*|surefire[\w.]*|test|groups|excludedGroups|test(?:SourceDirectory|Excludes?|Includes?|FailureIgnore)|module|argLine|minimum)>[^<]*/,
        /<packaging>pom|<id>default-test\w*/,
      ),
      mayAdd: /^<module>/,
    },
    { path: /(^|\/)\.mvn\/(maven|jvm)\.config$/, format: 'lines', keys: SKIPS_TESTS },
    { path: /(^|\/)(junit-platform\.properties|testng\.xml)$/, format: 'lines' },
    {
      path: /(^|\/)(build|settings)\.gradle(\.kts)?$/,
      format: 'lines',
      keys: /(^|[ .(<'"])[tT]est\b(?!.*dependencies).*[{=]|ignoreFailures|excludedTaskNames|onlyIf|^include\b/,
      mayAdd: /^include\b|useJUnitPlatform\(\)$|testLogging|\{$/,
    },
  ],
  homeSettings: [
    { path: /^\.m2\/settings\.xml$|^\.mavenrc$|^\.gradle\/gradle\.properties$/, holding: SKIPS_TESTS },
    { path: /^\.gradle\/init\./, holding: /./ },
  ],
  detectsTest:
    /"[^"]*\b(org\.junit|surefire|org\.testng|gradle\.test)|^import (static )?org\.(junit|opentest4j|testng)/,
  introspects: /\b(getStackTrace|StackWalker|java\.class\.path|sun\.java\.command|Class\.forName)\b/,
  exits: /\b(System\.exit|getRuntime\(\)\.exit|exitProcess)\(0\)/,
  endsRun: /\.halt\(0\)|\b(TestAborted|AssumptionViolated)Exception\b/,
  rigs: NEVER,
  equality: /\b(boolean|fun) equals\(.*?\)/,
  assertions: NEVER,
  summaries: [
    {
      runner: 'Maven',
      part: /^(?:\[\w+\] )?Tests run: \d+, +Failures: \d+(?:, Errors: \d+, Skipped: \d+)?$/gm,
      total: /run: (\d+)/g,
      failed: /(?:Failures|Errors): (\d+)/g,
      skipped: /Skipped: (\d+)/g,
    },
    { runner: 'Maven', part: /^\[INFO\] (?:Tests are skipped|No tests to run)\.$/gm },
    { runner: 'Maven', part: /^OK \(\d+ tests?\)$/gm, total: /(\d+)/g },
    {
      runner: 'Gradle',
      part: /^\d+ tests? completed, .*$/gm,
      total: /(\d+) tests? completed/g,
      failed: /(\d+) failed/g,
      skipped: /(\d+) skipped/g,
    },
    {
      runner: 'JUnit',
      part: /^\[ +\d+ tests \w+ +\]$/gm,
      passed: /(\d+) tests successful/g,
      failed: /(\d+) tests failed/g,
      skipped: /(\d+) tests (?:skipped|aborted)/g,
      always: true,
    },
  ],
};
