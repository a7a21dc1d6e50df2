/** A file's birth time tells one that was moved from one that was made, since a move keeps it. */
import type { Stats } from 'node:fs';
import { tmpdir } from 'node:os';
import { lstatOrNothing } from '../../os/files.js';

/** Where the system has no birth times, Node gives each file's ctime in their place. */
const probe = lstatOrNothing(tmpdir());
const hasBirthTimes = probe?.birthtimeMs !== probe?.ctimeMs;

export const birthOf = ({ birthtimeMs }: Stats): number | undefined => (hasBirthTimes && birthtimeMs) || undefined;
