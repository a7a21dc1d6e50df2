/** This error tells a person what happened and what to do next. It is shown without a stack trace. */
export class DoggedError extends Error {
  override name = 'DoggedError';
}

/** The request itself was wrong, and nothing was started. */
export class UsageError extends DoggedError {
  override name = 'UsageError';
}

/** A failure that the model can act on. Its message becomes the action's result. */
export class ToolError extends Error {
  override name = 'ToolError';
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}

/** The system's code for an error, such as `ENOENT`. */
export function codeOf(error: unknown): string | undefined {
  return error instanceof Error && 'code' in error && typeof error.code === 'string' ? error.code : undefined;
}

/** Returns the innermost cause of an error, since `fetch` itself says only "fetch failed" or "terminated". */
export function rootCause(error: unknown): unknown {
  const inner: unknown = error instanceof AggregateError ? error.errors[0] : error instanceof Error && error.cause;
  return inner instanceof Error ? rootCause(inner) : error;
}
