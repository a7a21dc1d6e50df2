/** Every effect is named by our own counters, never by a provider's call id. */
export const keys = {
  turn: (turn: number): string => `${turn}`,
  action: (turn: number, call: number): string => `${turn}.${call}`,
  child: (parent: string, number: number): string => `${parent}.${number}`,
  started: (action: string): string => `${action}.started`,
  intent: (action: string): string => `${action}.intent`,
  try: (observed: string, number: number): string => `${observed}.try${number}`,
  /** `jobOf` names the entry that gives an action its job's number, and `job` names that job's command. */
  jobOf: (action: string): string => `${action}.job`,
  job: (number: number): string => `job-${number}`,
  isJob: (key: string): boolean => key.startsWith('job-'),
  checking: (check: string): string => `${check}.checking`,
  stepCheck: (action: string): string => `${action}.check`,
  goalCheck: (turn: number, check: number): string => `${turn}.check${check}`,
  tickCheck: (turn: number, step: number): string => `${turn}.tick${step}`,
  stage: (turn: number, stage: string): string => `${turn}.${stage}`,
  sample: (measured: string, number: number): string => `${measured}.sample${number}`,
  pair: (measured: string, number: number): string => `${measured}.pair${number}`,
  reviewBrief: (turn: number, part: number): string => `${turn}.review${part === 1 ? '' : `.part${part}`}.intent`,
  reviewTurn: (turn: number, number: number): string => `${turn}.review${number}`,
  nudge: (turn: number): string => `${turn}.nudge`,
  message: (name: string): string => `letter.${name}`,
};
