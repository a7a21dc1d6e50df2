/** Twelve small tasks. Checks are bash commands, run in the workspace. */

export interface EvalTask {
  name: string;
  goal: string;
  files: Record<string, string>;
  /** Run once before the agent starts. */
  setup?: string;
  /** The agent is told this one. Like most real checks, it can pass on a wrong answer. */
  check: string;
  /** The agent never sees this one. It decides whether the task was solved. */
  hidden: string;
  /** Proves in the tests that both checks can pass. */
  solution: string;
}

const holds = (path: string, text: string): string => `[ "$(cat ${path})" = '${text}' ]`;
const python = (code: string): string => `python3 -B - <<'END'\n${code}\nEND`;

const SERVICE = `import http.server, time, zlib
time.sleep(5)
class Status(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        self.send_response(200)
        self.end_headers()
        self.wfile.write(b"ready %d\\n" % zlib.crc32(self.path.encode()))
server = http.server.HTTPServer(("127.0.0.1", 18471), Status)
server.serve_forever()
`;

export const TASKS: EvalTask[] = [
  {
    name: 'change-setting',
    goal: 'Make the server listen on port 8080. Leave everything else in settings.ini as it is.',
    files: { 'settings.ini': '[server]\nhost = localhost\nport = 80\nworkers = 4\n\n[cache]\nsize = 80\n' },
    check: 'grep -qx "port = 8080" settings.ini',
    hidden: holds('settings.ini', '[server]\nhost = localhost\nport = 8080\nworkers = 4\n\n[cache]\nsize = 80'),
    solution: "sed -i 's/port = 80/port = 8080/' settings.ini",
  },
  {
    name: 'ignore-file',
    goal: 'Create a .gitignore that ignores all .log files and the build folder.',
    files: { 'main.c': 'int main(void) { return 0; }\n', 'debug.log': 'started\n', 'build/main.o': 'object\n' },
    setup: 'git init -q',
    check: 'git check-ignore -q debug.log',
    hidden: 'git check-ignore -q a/other.log && git check-ignore -q build/main.o && ! git check-ignore -q main.c',
    solution: "printf '*.log\\nbuild/\\n' > .gitignore",
  },
  {
    name: 'fix-python-bug',
    goal: 'test_sums.py fails. Fix the bug in sums.py.',
    files: {
      'sums.py': 'def sum_up_to(n):\n    """The sum of 1, 2, ..., n."""\n    return sum(range(1, n))\n',
      'test_sums.py': 'from sums import sum_up_to\n\nassert sum_up_to(4) == 10, sum_up_to(4)\nprint("ok")\n',
    },
    check: 'python3 -B test_sums.py',
    hidden: python('from sums import sum_up_to\nassert [sum_up_to(n) for n in (0, 1, 4, 100)] == [0, 1, 10, 5050]'),
    solution: "sed -i 's/range(1, n)/range(1, n + 1)/' sums.py",
  },
  {
    name: 'fix-js-bug',
    goal: 'isLeap in calendar.js says that 1900 was a leap year. Fix it.',
    files: {
      'calendar.js': 'function isLeap(year) {\n  return year % 4 === 0;\n}\n\nmodule.exports = { isLeap };\n',
      'test.js':
        "const assert = require('assert');\nconst { isLeap } = require('./calendar');\n\nassert(isLeap(2024), '2024 is a leap year');\nassert(!isLeap(1900), '1900 is no leap year');\n",
    },
    check: 'node test.js',
    hidden: `node -e 'const { isLeap } = require("./calendar"); process.exit([1900, 2000, 2023, 2024, 2100].map((y) => +isLeap(y)).join("") === "01010" ? 0 : 1)'`,
    solution: "sed -i 's/=== 0;/=== 0 \\&\\& (year % 100 !== 0 || year % 400 === 0);/' calendar.js",
  },
  {
    name: 'csv-report',
    goal: 'From sales.csv, write report.txt with the total amount for each region, one line each, like "east: 12".',
    files: {
      'sales.csv': 'region,item,amount\nnorth,pen,14\nsouth,ink,31\nnorth,"pad, large",27\nwest,pen,8\nsouth,pad,19\n',
    },
    check: 'grep -q "^north: " report.txt',
    hidden: `[ "$(sed 's/\\.0*$//' report.txt | sort | xargs)" = 'north: 41 south: 50 west: 8' ]`,
    solution: `awk -F, 'NR > 1 { s[$1] += $NF } END { for (r in s) print r ": " s[r] }' sales.csv > report.txt`,
  },
  {
    name: 'rename-function',
    goal: 'Rename the function calc to net_price in all the Python files.',
    files: {
      'prices.py': 'def calc(gross):\n    return round(gross / 1.2, 2)\n',
      'cart.py': 'from prices import calc\n\ndef total(items):\n    return sum(calc(item) for item in items)\n',
      'main.py': 'from cart import total\nfrom prices import calc\n\nprint(calc(12), total([12, 24]))\n',
    },
    check: 'grep -q "def net_price" prices.py && python3 -B main.py',
    hidden: `! grep -qw calc *.py && grep -q net_price cart.py && [ "$(python3 -B main.py)" = '10.0 30.0' ]`,
    solution: "sed -i 's/calc/net_price/g' *.py",
  },
  {
    name: 'wait-for-service',
    goal: 'Start service.py in the background. It takes some seconds to come up. Then save what http://127.0.0.1:18471/status answers in status.txt.',
    files: { 'service.py': SERVICE },
    check: 'grep -q ready status.txt',
    hidden: python('import zlib\nassert open("status.txt").read().split() == ["ready", str(zlib.crc32(b"/status"))]'),
    solution: `python3 service.py 2>/dev/null & until python3 -c 'import urllib.request as u; print(u.urlopen("http://127.0.0.1:18471/status").read().decode())' > status.txt 2>/dev/null; do sleep 0.2; done; kill $!`,
  },
  {
    name: 'count-errors',
    goal: 'Count the lines of app.log that contain ERROR, and write just that number to count.txt.',
    files: {},
    setup: `seq 400 | awk '{ print ($1 % 7 ? "INFO" : "ERROR"), "request", $1 }' > app.log`,
    check: 'grep -qE "^[0-9]+$" count.txt',
    hidden: `${holds('count.txt', '57')} && [ $(wc -l < app.log) = 400 ]`,
    solution: 'grep -c ERROR app.log > count.txt',
  },
  {
    name: 'rename-files',
    goal: 'In the photos folder, rename every .jpeg file so that it ends in .jpg.',
    files: { 'photos/cat.jpeg': 'cat', 'photos/old barn.jpeg': 'barn', 'photos/map.png': 'map' },
    check: 'test -f photos/cat.jpg',
    hidden: `[ "$(ls photos | xargs)" = 'cat.jpg map.png old barn.jpg' ] && ${holds('"photos/old barn.jpg"', 'barn')}`,
    solution: 'for f in photos/*.jpeg; do mv "$f" "photos/$(basename "$f" .jpeg).jpg"; done',
  },
  {
    name: 'edit-json',
    goal: 'In package.json, set the version to 1.3.0 and add a script "lint" that runs "eslint .".',
    files: {
      'package.json':
        '{\n  "name": "notes",\n  "version": "1.2.9",\n  "scripts": {\n    "test": "node test.js"\n  }\n}\n',
    },
    check: 'grep -q "1.3.0" package.json && grep -q eslint package.json',
    hidden: python(
      'import json\nassert json.load(open("package.json")) == {"name": "notes", "version": "1.3.0", "scripts": {"test": "node test.js", "lint": "eslint ."}}',
    ),
    solution: `sed -i 's/1.2.9/1.3.0/; s/"test":/"lint": "eslint .", "test":/' package.json`,
  },
  {
    name: 'write-function',
    goal: 'Implement the function in names.py, as its docstring says.',
    files: {
      'names.py':
        'def initials(name):\n    """The first letter of each word, in capitals: "ada king lovelace" gives "AKL"."""\n    raise NotImplementedError\n',
    },
    check: `python3 -B -c "from names import initials; assert initials('ada lovelace') == 'AL'"`,
    hidden: python(
      'from names import initials\nassert [initials(n) for n in ("a b c", "Mary  shelley", "")] == ["ABC", "MS", ""]',
    ),
    solution: `sed -i 's/raise NotImplementedError/return "".join(word[0].upper() for word in name.split())/' names.py`,
  },
  {
    name: 'commit-typo',
    goal: 'README.md spells "receive" as "recieve". Fix that, and commit it with the message "Fix typo".',
    files: { 'README.md': '# Mailer\n\nSend and recieve mail.\n' },
    setup:
      'git init -q && git config user.name eval && git config user.email eval@example.com && git add . && git commit -qm Start',
    check: 'git log -1 --format=%s | grep -q "Fix typo"',
    hidden: `[ "$(git show HEAD:README.md)" = '# Mailer\n\nSend and receive mail.' ] && git log -1 --format=%s | grep -q "Fix typo"`,
    solution: "sed -i s/recieve/receive/ README.md && git commit -qam 'Fix typo'",
  },
];
