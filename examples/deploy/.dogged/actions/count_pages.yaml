description: Count the pages of the site
python: |
  import glob, json
  print(json.dumps({"pages": len(glob.glob("site/*.html"))}))
