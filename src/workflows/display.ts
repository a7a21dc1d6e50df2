/** What the Temporal UI lists and filters a task by. */
import { upsertSearchAttributes, workflowInfo } from '@temporalio/workflow';
import { type Opened, SEARCH_ATTRIBUTES } from '../protocol/workflow.js';

/** With no `search`, the cluster does not know the attributes, and would refuse the whole decision. */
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
