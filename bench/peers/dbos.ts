import { DBOS } from '@dbos-inc/dbos-sdk';
import { job } from './job.js';
import { loop } from './loop.js';

const agent = DBOS.registerWorkflow(() => loop((work, name) => DBOS.runStep(work, { name })), { name: 'agent' });
DBOS.setConfig({ name: 'bench', systemDatabaseUrl: job.store, logLevel: 'error' });
await DBOS.launch();
await (await DBOS.startWorkflow(agent, { workflowID: job.id })()).getResult();
await DBOS.shutdown();
