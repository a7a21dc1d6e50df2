/** What the benchmark tells a peer. One that is started again with the same `id` takes up its work. */
export interface Job {
  id: string;
  goal: string;
  url: string;
  /** A folder, a PostgreSQL URL or Temporal's address. */
  store: string;
}

export const job: Job = JSON.parse(process.argv[2] ?? '');
