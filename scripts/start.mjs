// `npm start -- <arguments>`: set up if need be, then be the CLI, in the folder where npm was typed.
await import('./setup.mjs');
process.chdir(process.env.INIT_CWD ?? '.');
await import('../dist/cli/main.js');
