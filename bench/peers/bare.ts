import { loop } from './loop.js';

await loop((work) => work());
