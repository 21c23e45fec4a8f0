// A reviewer follows a notification's link to a team server. The argument is that link.
const { assert, inBrowser } = require('./browser.cjs');

inBrowser(async (page, sees) => {
  await page.goto(process.argv[2]);
  await page.getByRole('button', { name: 'single sign-on' }).click();
  await sees('1 more approval wanted');
  assert.equal(page.url(), process.argv[2]);
  await page.locator('.line.added').getByText('hello').waitFor();
  await page.getByRole('button', { name: 'Approve' }).click();
  await sees('Landed as');
  await page.getByRole('button', { name: 'Sign out' }).click();
  await page.getByRole('heading', { name: 'Sign in' }).waitFor();
});
