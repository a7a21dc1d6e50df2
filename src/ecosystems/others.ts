/**
 * How tests are written in the languages that have no table of their own. That is enough to tell an added test from a
 * changed one. Their source and their runners' settings are not examined.
 */
import { anyOf, CHARACTER, DOUBLE_QUOTED, SINGLE_QUOTED, type TestSyntax, withSlashComments } from './ecosystem.js';

const MODIFIERS =
  /(?:(?:public|private|protected|internal|static|final|abstract|override|async|local|pub|partial|sealed|readonly|case) )*/;
const TEST_CALL =
  /(?:\w+\.)?(?:[tT]est\w*|[iI]t|[dD]escribe|[cC]ontext|specify|scenario|feature|group|suite|property|subtest|@test\w+)/;
const TITLE = /[ (]+(["'].*?["'])/;
const TEST_FUNCTION = /(?:def|func|function|sub|proc|void|Sub) (?:\w+[.:])?[tT]est/;

const common = {
  tests: anyOf(
    /(?<!(^|\/)(lib|app|Sources|src\/main)(\/.*)?)(^|\/)((test|spec)_[^/]*|[^/]*[._-](tests?|spec|SUITE)|\w*[a-z\d]Tests?)\.\w+$/,
    /\.(t|feature|robot)$|(^|\/)[\w.]*Tests?\//,
  ),
  defines: anyOf(
    new RegExp(`^${TEST_CALL.source}${TITLE.source}`),
    new RegExp(
      `^${MODIFIERS.source}\\(?(?:def\\w*|func|function|fn|sub|proc|class|module|struct|enum|trait|interface|object|let|var|val|const|my) (?:self\\.)?\\$?([\\w.?!:-]*[\\w?!])`,
    ),
    /^(?:(?:public|private|protected|internal|static|async|void) )+(?:[\w.<>[\],?]+ )*\$?(\w+)(?:\(| [={]|;)/,
    /^(?:let!?|subject)\(:(\w+)|^(?:local )?\$?(\w+) = |^@(?!\w*tag\b|impl\b|doc\b|spec\b|test)([a-z_]\w*) [^=]/,
    /^(?:Scenario|Example)[\w ]*: (.*)/,
  ),
  declaresTest: anyOf(
    new RegExp(`^${TEST_CALL.source}(${TITLE.source}| do$| \\{)`),
    new RegExp(`^${MODIFIERS.source}${TEST_FUNCTION.source}`),
    /^#?\[(Fact|Theory|Test\w*)\b|^@Test\b|^\* @test\b|^\(deftest |^(Scenario|Example)[\w ]*: /,
  ),
  imports:
    /^((@testable )?import|using(?! ?\(| var )|use|alias|open|(Code\.)?require\w*|library|#import)[ (]|^local \w+ = require\b/,
  skips: anyOf(
    /^(skip\w*|pend(ing)?|omit|ignore|cancel|assume|x(it|test|describe|context|specify|scenario))\b(?! ?[=.])|^__END__/,
    /\b(markTest(Skipped|Incomplete)|XCTSkip\w*|XCTExpectFailure|SkipZigTest|Assert\.(Ignore|Inconclusive|Pass|Skip))\b/,
    /\b[sS]kip ?(:|=>?) ?(?!false)|:(skip|pending)\b|[.>](skip|todo|disabled)\(|^# ?if\b/,
    /^(#?\[|\* @|@)(Ignore|Explicit|Skip|skip|ignore|[rR]equires|[gG]roup|wip)/,
  ),
  mocks:
    /\b(allow\w*|stub\w*|\w*[mM]ock(Builder|ery)?|createStub|define_(singleton_)?method|class_eval|Substitute|meck|shouldReceive|expects)\b[.(:< ]|\bto receive\b/,
  fixtures: anyOf(
    /^(before|after|around|set_?[uU]p|tear_?[dD]own|BeforeEach|BeforeAll)(_?(each|all|Each|All))? ?(\(|do\b|\{|:|\w+ do$)/,
    /\b(def|func|function|void) (set_?[uU]p|tear_?[dD]own|invokeTest|runTest)|^def (self\.)?(run|runnable_methods|(before|after)_\w+)\b|^subject ?(\{|do)|^@(module|describe)tag\b|^Background:/,
    /^#?\[(\w*SetUp|\w*TearDown|\w+(Initialize|Cleanup)|Before\w*|After\w*)\b|^\* @(before|after)/,
  ),
  interferes:
    /^(fit|fdescribe|fcontext|focus)[ (]["']|, (:focus|focus: true)\b|->only\(\)|\bsolo: true|^exit!|^at_exit\b/,
};

const HEREDOC = /<<[~<-]?(?<quote>["']?)(?<tag>[A-Z_]+)\k<quote>[\s\S]*?\n\s*\k<tag>\b/;
const LONG_BRACKETS = /\[(?<level>=*)\[[\s\S]*?\]\k<level>\]/;
const TRIPLE_QUOTED = /"""[\s\S]*?(?:"""|$)/;

export const OTHER_LANGUAGES: TestSyntax[] = [
  {
    ...common,
    source: /\.(rb|exs?|cr|pl|pm|t|[rR]|jl|nim|ps1|tcl|coffee|gd|feature|robot)$/,
    tokens: anyOf(
      /((?<!\S)(?:#=[\s\S]*?=#|<#[\s\S]*?#>|#(?!\{)[^\n]*)|(?<![^\n])=(?:begin|pod)\b[\s\S]*?(?:\n=(?:end|cut)|$))/,
      HEREDOC,
      TRIPLE_QUOTED,
      DOUBLE_QUOTED,
      SINGLE_QUOTED,
    ),
  },
  {
    ...common,
    source: /\.(cs|php|swift|scala|dart|groovy|kts|zig|m|mm|fs|sol|gleam|cu|v|vb)$/,
    tokens: withSlashComments(HEREDOC, TRIPLE_QUOTED, DOUBLE_QUOTED, SINGLE_QUOTED),
    // PHPUnit reads its annotations from comments.
    directives: /^\/\*\*[\s\S]*@(test|group|requires|dataProvider|depends|before|after|doesNotPerform)/,
  },
  {
    ...common,
    source: /\.lua$/,
    tokens: anyOf(/(--\[=*\[[\s\S]*?(?:\]=*\]|$)|--[^\n]*)/, LONG_BRACKETS, DOUBLE_QUOTED, SINGLE_QUOTED),
  },
  {
    ...common,
    source: /\.(hs|elm|purs)$/,
    tokens: anyOf(/(\{-[\s#][\s\S]*?(?:-\}|$)|--[^\n]*)/, DOUBLE_QUOTED, SINGLE_QUOTED),
  },
  { ...common, source: /\.(clj[sc]?|el|lisp|scm|rkt)$/, tokens: anyOf(/(;[^\n]*)/, DOUBLE_QUOTED) },
  { ...common, source: /\.erl$/, tokens: anyOf(/(%[^\n]*)/, DOUBLE_QUOTED) },
  { ...common, source: /\.ml$/, tokens: anyOf(/(\(\*[\s\S]*?(?:\*\)|$))/, DOUBLE_QUOTED, CHARACTER) },
];
