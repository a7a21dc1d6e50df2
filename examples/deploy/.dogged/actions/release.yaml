description: Count the pages, then deploy them
parameters:
  note: { type: string, description: What changed }
steps:
  - count_pages
  - deploy
