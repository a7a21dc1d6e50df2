/** A check that the model wrote is the model's command, so the person's rules for those decide whether it runs. */
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { removeFile, replaceFile } from '../../os/files.js';
import type { TaskSettings } from '../task-settings.js';

/** This file says that the person has approved the list, and with it each of the model's checks. */
const approvalIn = (folder: string): string => join(folder, 'list-approved');

export function setApproved(folder: string, isApproved: boolean): void {
  if (isApproved) replaceFile(approvalIn(folder), '');
  else removeFile(approvalIn(folder));
}

export const asksApproval = ({ approval }: Pick<TaskSettings, 'approval'>): boolean =>
  approval.mode !== 'never' || approval.patterns.length > 0;

/** A list that the person gave with `--backlog` needs no approval, whoever wrote it. */
export const lacksApproval = (settings: TaskSettings, folder: string): boolean =>
  settings.split === true && asksApproval(settings) && !existsSync(approvalIn(folder));
