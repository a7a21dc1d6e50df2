export { task } from './task.js';
