import assert from 'node:assert/strict';
import { createServer } from '../../examples/react/node_modules/vite/dist/node/index.js';
import { refundCallDelta, textDelta } from './harness.mjs';
import { browserTest } from './suite.mjs';

browserTest('the React example approves a refund with the stock useChat', async ({ page, url, sendMessage, getButton, waitForText, callApi }, testContext) => {
  process.env.SHOP_URL = url;
  const vite = await createServer({ root: `${import.meta.dirname}/../../examples/react`, logLevel: 'silent', server: { host: '127.0.0.1', port: 0 } });
  testContext.after(() => vite.close());
  await page.goto((await vite.listen()).resolvedUrls.local[0]);
  await sendMessage('Refund it', [refundCallDelta(1001)], [textDelta('It is refunded.')]);
  await waitForText('refundedCents: 0 → 500');
  await getButton('Confirm').click();
  await waitForText('It is refunded.');
  assert.equal((await callApi('orders/1001')).refundedCents, 500);
});
