import assert from 'node:assert/strict';
import { toolCallDelta, textDelta } from './harness.mjs';
import { browserTest } from './suite.mjs';

browserTest('the palette sends a question in a new conversation, and shares one dock with the launcher', async ({ page, model, getButton, messageInput, waitForText, checkAccessibility, openChat }) => {
  await openChat();
  await page.keyboard.press('Control+k');
  await page.getByRole('option', { name: 'Total the refunds' }).waitFor();
  await checkAccessibility('palette');
  const code = 'const orders = await tools.orders.list_orders({});\nreturn orders.length;';
  model.replies.push([toolCallDelta('code.run_javascript', { code })], [textDelta('There are fifty.')]);
  await page.keyboard.type('How many?');
  await page.keyboard.press('Enter');
  await waitForText('There are fifty.');
  assert.equal(model.requests.at(-1).messages.at(-1).content, '{"result":50}');
  await page.getByText('Run javascript').click();
  assert.equal(await page.locator('pre').first().textContent(), code);
  assert.equal((await page.getByRole('complementary').boundingBox()).width, 440);
  await checkAccessibility('program');

  await page.reload();
  await waitForText('There are fifty.');
  await page.keyboard.press('Control+j');
  await messageInput.waitFor({ state: 'detached' });
  await page.keyboard.press('Control+j');
  await waitForText('There are fifty.');
  await page.keyboard.press('Control+l');
  await page.getByRole('option', { name: 'Order support' }).click();
  await getButton('Order support').waitFor();
  assert.equal(await page.getByRole('complementary').count(), 1);
});

browserTest('without the palette’s permission only the launcher is shown', async ({ page, getButton }) => {
  await page.goto('/');
  await getButton('Assistant').waitFor();
  await page.keyboard.press('Control+k');
  assert.deepEqual([await getButton('Ask').count(), await page.getByRole('dialog').count()], [0, 0]);
}, { user: 'acme-clerk' });

browserTest('with only the palette’s permission the launcher is hidden', async ({ page, getButton }) => {
  await page.goto('/');
  await getButton('Ask').waitFor();
  assert.equal(await getButton('Assistant').count(), 0);
  await page.goto('/#ai-action=act_0');
  await page.getByRole('heading', { name: 'Approvals' }).waitFor();
}, { user: 'acme-analyst' });
