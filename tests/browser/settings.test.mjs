import assert from 'node:assert/strict';
import { browserTest } from './suite.mjs';

browserTest('an admin tests and saves a provider, adds to a prompt, tightens a policy and sees the usage', async ({ page, getButton, waitForText, callApi, model, checkAccessibility }) => {
  await callApi('admin/ai/settings', { enabled: true, maxSteps: 5 }, 'PUT');
  await callApi('ai/chat/events?agent=orders.support', { message: 'Hello' });
  await page.goto('/#settings');
  await page.getByLabel('Provider').selectOption('compatible');
  await page.getByLabel('Base URL').fill(model.url);
  await page.getByLabel('API key').fill('a-key');
  await page.getByLabel('Model').fill('own');
  await page.locator('datalist option[value=listed]').waitFor({ state: 'attached' });
  model.replies.push(401);
  await getButton('Test').click();
  await waitForText('Check the API key');
  await getButton('Test').click();
  await waitForText('own answered in');
  await getButton('Save').click();
  await waitForText('In use: own');
  assert.equal(await page.getByLabel('API key').inputValue(), '');
  const { hasApiKey, maxSteps, source } = await callApi('admin/ai/settings');
  assert.deepEqual([hasApiKey, maxSteps, source], [true, 5, 'tenant']);
  await checkAccessibility('settings');

  const agent = page.locator('ai-agent-form', { hasText: 'Order support' });
  await agent.getByText('Order support').click();
  for (const [version, text] of [[1, 'Be brief.'], [2, 'Be thorough.']]) {
    await agent.getByLabel('Your additions').fill(text);
    await agent.getByRole('button', { name: 'Save' }).click();
    await agent.getByRole('heading', { name: `Version ${version}` }).waitFor();
  }
  await agent.getByText('Version 1').click();
  await getButton('Restore').click();
  await agent.getByRole('heading', { name: 'Version 3' }).waitFor();
  await agent.getByLabel('Changes to data').selectOption('Never');
  await page.getByRole('img', { name: /tokens in the last 30 days/ }).scrollIntoViewIfNeeded();
  await checkAccessibility('settings-agent');
  await callApi('ai/chat/events?agent=orders.support', { message: 'Hello' });
  assert.match(model.requests.at(-1).messages[0].content, /Be brief/);
  assert.doesNotMatch(JSON.stringify(model.requests.at(-1).tools), /refund_order/);
}, { variables: { AI_ALLOW_PRIVATE_BASE_URLS: 'true' } });
