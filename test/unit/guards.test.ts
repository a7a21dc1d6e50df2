import { expect, test } from 'vitest';
import { denial } from '../../src/tools/shell/deny-list.js';
import { revertRiskySettings, settingsIn } from '../../src/workspace/git-guard/config.js';

// These are only read, never run.
const refused = (script: string) => denial(script, { deny: [], allow: [] }) !== undefined;

test.each([
  'rm -rf /',
  'rm -r -f /*',
  'cd x && /bin/rm --no-preserve-root -fR "/"',
  'rm -rf ~',
  'rm -rf "$HOME/"',
  'sudo apt install x',
  'A=1 env -i nohup sudo x',
  'if true; then reboot; fi',
  'echo "$(shutdown -h now)"',
  'ls | xargs -n1 sudo rm',
  "bash -lc 'systemctl poweroff'",
  'cat x >/dev/sda1',
  '{ cat x; } &>/dev/sda',
  'echo "$(echo $(sudo x))"',
  'case $1 in a) time sudo x;; esac',
  'cat <<EOF\n$(sudo x)\nEOF',
  "eval 'sudo x'",
  `${'$(echo '.repeat(20)}${')'.repeat(20)}; sudo x`,
  'sudo x; echo "unclosed',
  'dd if=x of=/dev/nvme0n1',
  'mkfs.ext4 /dev/vdb',
  'cat <<EOF > notes\nhello\nEOF\nsudo x',
])('%j is refused', (script) => {
  expect(refused(script)).toBe(true);
});

test.each([
  'make > /dev/null 2>&1',
  'echo x > /dev/stderr; dd if=/dev/zero of=/dev/null count=1',
  'rm -rf /tmp/x ./build ~/.cache/x',
  'grep sudo /etc/group',
  'echo "run sudo; reboot later" \'$(sudo x)\'',
  'git commit -m "handle shutdown && reboot"',
  'command -v sudo',
  'ls # then; sudo x',
  "cat > install.sh <<'EOF'\nsudo make install\nrm -rf /\nEOF\nchmod +x install.sh",
  './scripts/shutdown.sh; python reboot.py',
  'mkfs.ext4 disk.img; cat /dev/sda | head -c 1',
  `${'"'.repeat(50_001)}${'$('.repeat(50_000)}`,
])('%#: an ordinary command is not', (script) => {
  expect(refused(script)).toBe(false);
});

test("mending git's config keeps harmless changes and the person's own settings, with their exact values", () => {
  const before = Buffer.from(
    '# mine\n[core]\n\tbare = false\n[alias]\n\tx = "!echo \\"a\\\\b\\" # c"\n[filter "l.f\\"s"]\n\trequired\n',
  );
  const add = (text: string) => Buffer.concat([before, Buffer.from(text)]);
  expect(revertRiskySettings(before, add('[remote "o"]\nurl = git@example.com:x\n'))).toBeUndefined();
  expect(revertRiskySettings(before, add('[CORE] fsMonitor = x\n'))).toEqual({
    text: before,
    undone: ['core.fsmonitor'],
  });
  expect(revertRiskySettings(before, add('[broken'))?.text).toBe(before);
  const { text, undone } =
    revertRiskySettings(before, add('[user]\nname = A\n[submodule "s"]\nupdate = !x\n')) ?? expect.unreachable();
  expect([settingsIn(text)?.sort(), undone]).toEqual([
    [...(settingsIn(before) ?? []), ['user.name', 'A']].sort(),
    ['submodule.s.update'],
  ]);
});
