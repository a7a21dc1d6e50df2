import { describe, expect, test } from 'vitest';
import { kindOfFile, secretsInText } from '../../src/config/secret-files.js';
import { withLabels } from '../../src/journal/secrets.js';
import { Mask, MaskedStream } from '../../src/text/mask.js';
import { clip, oneLine } from '../../src/text/strings.js';
import { unmasked } from '../../src/tools/files/unmask.js';

const VALUE = 'made-up-Zq81xLw0PvT55kRm';
const maskOf = (values: Record<string, string>) =>
  new Mask(
    withLabels(
      [],
      Object.entries(values).map(([name, value]) => ({ name, value })),
    ),
  );
const valuesIn = (text: string, path = '/w/.env') => secretsInText(path, text).map(({ value }) => value);

describe('what is a secret', () => {
  test.each([
    [`A_TOKEN=${VALUE}`, [VALUE]],
    [`export  STRIPE = "${VALUE}" # live`, [VALUE]],
    [`# OLD_KEY=${VALUE}`, [VALUE]],
    [`API_KEY=${VALUE} # mine`, [VALUE]],
    [`export A=1 DB_PASS=hunter2`, ['hunter2']],
    ['DB_PASS=hunter22 OTHER_TOKEN="a b c 1"', ['hunter22', 'a b c 1']],
    ["DB_PASSWORD='two words here2'", ['two words here2']],
    ['DB_PASSWORD=swordfish', ['swordfish']],
    ['DB_PASSWORD=hunter22#more', ['hunter22#more', 'hunter22']],
    ['DB_PASSWORD="say \\"hi\\" 7"', ['say \\"hi\\" 7', 'say "hi" 7']],
    ['DB_PASSWORD=pa$$w0rd!x', ['pa$$w0rd!x']],
    ['DATABASE_URL=postgres://app:p%40ss-w0rd@localhost:5432/app', ['p%40ss-w0rd', 'p@ss-w0rd']],
    ['REDIS_URL=redis://:hunter22@localhost', ['hunter22']],
    ['API=https://example.test/v1?api_key=abc123xyz&page=1', ['abc123xyz']],
    ['CONNECTION="Server=db;User Id=app;Password=hunter22;"', ['hunter22']],
    ['SLACK=https://hooks.example.test/services/T1/Zq81xLw0PvT55kRm', ['Zq81xLw0PvT55kRm']],
    [`K="-----BEGIN PRIVATE KEY-----\n${VALUE}\n${VALUE}2\n-----END PRIVATE KEY-----"`, [VALUE, `${VALUE}2`]],
    [`K="-----BEGIN PRIVATE KEY-----\\n${VALUE}\\n-----END PRIVATE KEY-----\\n"`, [VALUE]],
    [`NAME="never closed\nA_TOKEN=${VALUE}\nB="x"`, [VALUE]],
    [`# don't share\nA_TOKEN=\${A_TOKEN:-${VALUE}}`, [VALUE]],
  ])('%s', (text, values) => expect(valuesIn(text)).toEqual(values));

  test.each([
    'DEBUG=true\nHOST=localhost\nPORT=5432\nNODE_ENV=development\nAUTH_ENABLED=false\nAPP_NAME="My Fine App"',
    'TLS_KEY=/etc/ssl/server.key\nKEY_FILE=certs/dev.pem\nDATA=./data/uploads\nGOOGLE_CREDENTIALS=creds.json',
    'API_URL=https://api.example.test/v1\nAUTH_URL=http://localhost:3000/auth\nREGION=eu-central-1\nTZ=Europe/Berlin',
    'DB_PASSWORD=postgres\nAPI_KEY=your-key-here\nSECRET=changeme\nTOKEN=\nTOKEN_TTL=86400000\nAUTH_TYPE=oauth2-code',
    // biome-ignore lint/suspicious/noTemplateCurlyInString: it is a shell's variable
    'URL=postgres://app:${DB_PASSWORD}@db/app\nTOKEN=$(cat ~/token)\nMODEL=claude-3-5-sonnet-20241022\nCLASS=AbstractSingletonFactory',
  ])('none: %s', (text) => expect(valuesIn(text)).toEqual([]));

  test.each([
    ['config/database.yml', 'host: db-main-01\npassword: hunter22\nkey: user_id_2\n'],
    ['config.json', '{"db": {"port": 5432, "host": "db-main-01", "dbPassword": "hunter22"}, "key": "row-17"}'],
    ['local_settings.py', 'SECRET_KEY = "hunter22"\nPASSWORD = read_password(1)\n'],
    ['terraform.tfvars', 'region = "eu-west-1"\ndb_password = "hunter22"\n'],
    ['.npmrc', '//registry.example.test/:_authToken=hunter22\n'],
    ['.netrc', 'machine example.test login me password hunter22\n'],
    ['.pgpass', 'localhost:5432:app:me:hunter22\n'],
    ['secrets/db_password', 'hunter22\n'],
  ])('in %s', (path, text) => {
    expect(kindOfFile(`/w/${path}`)).toBeDefined();
    expect(valuesIn(text, `/w/${path}`)).toEqual(['hunter22']);
  });
});

describe('the mask', () => {
  const odd = 'p@ss "w0rd"/é&more+1';
  const mask = maskOf({ A: VALUE, B: odd, SHORT: 'approval' });
  const base64 = (text: string) => Buffer.from(text).toString('base64');

  test('knows a value however it is spelt', () => {
    expect(mask.text(`x${VALUE}y ${JSON.stringify(odd)} ?p=${encodeURIComponent(odd)}`)).toBe(
      'x[secret: A]y "[secret: B, escaped]" ?p=[secret: B, URL-encoded]',
    );
    for (let before = 0; before < 80; before++) {
      const wrapped = base64(`${'-'.repeat(before)}${VALUE}\nB=1\n`).replace(/.{76}/g, '$&\n');
      expect(mask.text(wrapped)).toMatch(/^[^[]*\[secret: A, base64\][^[]*$/);
    }
  });

  test('hides both halves of a value that was cut', () => {
    expect(oneLine(`A=${VALUE}`, 14)).toBe('A=made-up-Zq8…');
    expect(mask.text(oneLine(`A=${VALUE}`, 14))).toBe('A=[secret: A, cut]…');
    expect(mask.text(clip(`A=${VALUE}${' '.repeat(50)}${VALUE}`, 64))).toMatch(
      /^A=\[secret: A, cut\]\n\[….*…\]\n\[secret: A, cut\]$/,
    );
    expect(mask.text(`${VALUE.slice(0, 18)}\n[exit code 0]`)).toBe('[secret: A, cut]\n[exit code 0]');
  });

  test('leaves words and the fields of a record alone', () => {
    expect(mask.text('a made-up\ndisapprovals')).toBe('a made-up\ndisapprovals');
    expect(mask.record({ reason: 'approval', output: 'approval' })).toEqual({
      reason: 'approval',
      output: '[secret: SHORT]',
    });
  });

  test.each([1, 2, 5, 13, 100])('holds a value back in a stream of pieces of %i', (size) => {
    const stream = new MaskedStream(mask);
    const pieces = `made it: ${VALUE}, and ${VALUE} is all.`.match(new RegExp(`.{1,${size}}`, 'g')) ?? [];
    expect(pieces.map((piece) => stream.add(piece)).join('')).toMatch(
      /^made it: \w{0,3}\[secret: A\], and \w{0,3}\[secret: A\] is all\.$/,
    );
  });

  test('a label that two keys share is told apart by its line', () => {
    const keys = new Mask([VALUE, odd].map((value) => ({ label: '[key removed]', value })));
    const file = Buffer.from(`A=${VALUE}\nB=${odd}\n`);
    expect(unmasked('B=[key removed]\nA=[key removed]', '.env', file, keys, true)).toBe(`B=${odd}\nA=${VALUE}`);
    expect(() => unmasked('C=[key removed]', '.env', file, keys, true)).toThrow('cannot be put back');
  });

  test('a label stands only for what the same file holds', () => {
    expect(unmasked('Z=[secret: A]', '.env', Buffer.from(`A=${VALUE}`), mask, true)).toBe(`Z=${VALUE}`);
    expect(() => unmasked('[secret: A]', 'a.js', Buffer.from('x'), mask, true)).toThrow('does not hold that secret');
    expect(() => unmasked('[secret: GONE]', '.env', undefined, mask, true)).toThrow('does not hold that secret');
    expect(unmasked('[secret: NAME]', 'manual.md', undefined, mask, true)).toBe('[secret: NAME]');
  });
});
