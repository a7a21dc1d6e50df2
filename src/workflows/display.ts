/** This module sets the search attributes by which the Temporal UI lists and filters tasks. */
import { upsertSearchAttributes, workflowInfo } from '@temporalio/workflow';
import { type Opened, SEARCH_ATTRIBUTES } from '../protocol/workflow.js';

/** With no `search`, the cluster does not know the attributes, and setting them would fail the whole workflow task. */
export function publish(state: string, search: Opened['search']): void {
  if (!search) return;
  const facts = { state, ...search };
  const changed = (['state', 'workspace', 'model'] as const).flatMap((fact) => {
    const key = { name: SEARCH_ATTRIBUTES[fact], type: 'KEYWORD' } as const;
    const value = facts[fact];
    return value && workflowInfo().typedSearchAttributes.get(key) !== value ? [{ key, value }] : [];
  });
  if (changed.length > 0) upsertSearchAttributes(changed);
}
