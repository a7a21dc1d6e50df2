/** Every effect is named by our own counters, never by a provider's call id. */
export const keys = {
  turn: (turn: number): string => `${turn}`,
  action: (turn: number, call: number): string => `${turn}.${call}`,
  started: (turn: number, call: number): string => `${turn}.${call}.started`,
  intent: (turn: number, call: number): string => `${turn}.${call}.intent`,
  stepCheck: (turn: number, call: number): string => `${turn}.${call}.check`,
  goalCheck: (turn: number, check: number): string => `${turn}.check${check}`,
  nudge: (turn: number): string => `${turn}.nudge`,
  letter: (name: string): string => `letter.${name}`,
};
