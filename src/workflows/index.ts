export { claim, firing, order } from './intake.js';
export { task } from './task.js';
