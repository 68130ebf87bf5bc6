import assert from 'node:assert/strict';
import { test } from 'node:test';
import { Validator } from '@seriousme/openapi-schema-validator';
import Ajv from 'ajv/dist/2020.js';
import addFormats from 'ajv-formats';
import { callApi } from './chat.mjs';

const document = await callApi('/openapi.json');
const operations = new Map(Object.entries(document.paths).flatMap(([path, item]) =>
  Object.entries(item).map(([method, operation]) => [operation.operationId, { ...operation, path, method: method.toUpperCase() }])));
const succeededOperations = new Set();

/** Makes every object schema reject properties that the document does not declare. */
const forbidUndeclaredProperties = schema => JSON.parse(JSON.stringify(schema), (_, part) =>
  (part?.type === 'object' && part.properties && !part.anyOf && !part.oneOf ? { unevaluatedProperties: false, ...part } : part));
const ajv = addFormats(new Ajv({ strict: false, logger: false }));
function assertMatchesSchema(schema, value, label) {
  const validate = ajv.compile(forbidUndeclaredProperties({ ...schema, components: document.components }));
  assert.ok(validate(value), `${label}: ${ajv.errorsText(validate.errors).slice(0, 600)} in ${JSON.stringify(value)}`);
}

async function callOperation(name, { id, query = {}, body } = {}) {
  const { path, method, parameters, requestBody, responses } = operations.get(name);
  Object.keys(query).forEach(key => assert.ok(parameters.some(parameter => parameter.name === key), `${name}: ${key}`));
  const isJson = body && !(body instanceof FormData);
  if (isJson) assertMatchesSchema(requestBody.content['application/json'].schema, body, name);
  const url = `${process.env.SHOP_URL}${path.replace('{id}', id)}?${new URLSearchParams(query)}`;
  const response = await fetch(url, { method, headers: { authorization: 'Bearer acme-admin' }, body: isJson ? JSON.stringify(body) : body });
  const { content } = response.ok ? responses[response.status] : responses.default;
  if (response.ok) succeededOperations.add(name);
  if (name === 'followEvents') return response.body.pipeThrough(new TextDecoderStream()).getReader();
  const text = await response.text();
  const type = response.headers.get('content-type');
  if (!content || content['*/*']) return text;
  const values = type === 'text/event-stream' ? parseEvents(text) : [JSON.parse(text)];
  values.forEach(value => assertMatchesSchema(content[type].schema, value, name));
  return type === 'text/event-stream' ? values : values[0];
}

const parseEvents = text => [...text.matchAll(/^data: (\{.*)$/gm)].map(([, data]) => JSON.parse(data));

test('a standard validator accepts the document', async () => {
  const validator = new Validator();
  assert.deepEqual(await validator.validate(structuredClone(document)), { valid: true });
  assert.equal(validator.version, '3.1');
});

test('every operation’s response matches its schema', async () => {
  const query = { agent: 'orders.support' };
  const message = 'Refund 500 cents of order 1001';
  const eventReader = await callOperation('followEvents');
  const runEvents = await callOperation('chatWithEvents', { query, body: { message } });
  const { threadId } = runEvents[0];
  const { action } = runEvents.find(event => event.action);
  const revised = await callOperation('reviseAction', { id: action.id, body: { input: { id: 1001, amount_cents: 1 } } });
  await callOperation('confirmAction', { id: revised.id, body: {} });
  assert.equal((await callOperation('cancelAction', { id: revised.id, body: { reason: 'Late' } })).code, 'invalid_status');
  await callOperation('chatWithEvents', { query, body: { threadId } });
  for (const text of ['Show me order 1001', message]) {
    await callOperation('chat', { query, body: { messages: [{ id: 'm', role: 'user', parts: [{ type: 'text', text }] }] } });
    await callOperation('chatWithAgUi', { query, body: { threadId: text, runId: 'r', messages: [{ id: 'm', role: 'user', content: text }] } });
  }
  const { items: [pending], nextCursor } = await callOperation('listActions', { query: { status: 'pending', limit: 1 } });
  assert.ok(nextCursor);
  await callOperation('cancelAction', { id: pending.id });
  await callOperation('getAction', { id: revised.id });
  let receivedText = '';
  while (!receivedText.includes('ai.action.confirmed') || !receivedText.endsWith('\n')) receivedText += (await eventReader.read()).value;
  await eventReader.cancel();
  parseEvents(receivedText).forEach(event => assertMatchesSchema(operations.get('followEvents').responses[200].content['text/event-stream'].schema, event, 'followEvents'));

  await callOperation('askForObject', { query: { agent: 'orders.summary' }, body: { message: 'Go' } });
  await callOperation('importConversation', { body: { agentId: query.agent, messages: [{ role: 'user', content: 'Hi' }] } });
  await callOperation('renameConversation', { id: threadId, body: { title: 'Refund' } });
  for (const name of ['rejoinChat', 'stopChat', 'getConversation', 'deleteConversation']) await callOperation(name, { id: threadId });
  const form = new FormData();
  form.set('file', new File(['a'], 'a.txt'));
  const file = await callOperation('uploadAttachment', { body: form });
  for (const name of ['downloadAttachment', 'deleteAttachment']) await callOperation(name, file);

  await callOperation('saveSettings', { body: { enabled: true, maxSteps: 5, apiKey: null } });
  for (const text of ['Be brief.', 'Be kind.']) await callOperation('savePromptOverride', { id: query.agent, body: { sections: { Tone: text } } });
  await callOperation('saveMutationPolicy', { id: query.agent, body: { mutationPolicy: 'read-only' } });
  for (const name of operations.keys()) if (!succeededOperations.has(name)) await callOperation(name, { id: query.agent });
  assert.deepEqual([...operations.keys()].filter(name => !succeededOperations.has(name)), []);
});
