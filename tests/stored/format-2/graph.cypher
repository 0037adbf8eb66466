// A graph of format 2, with a cut-short load of dated-export.
CREATE
  (n0:Item {category: ['drama', 'epic'], id: 'dune', title: 'Dune, "Part"\u000aTwo'}),
  (n1:Item {id: 'up', title: 'Up\\0'}),
  (n2:Trustgraph {began: 1799176254874000, done: 5, forgotten: [6233375163275678702], key: 'load 53b4d253063e7d3617253b4bb25a3b23fe098b6e26872b080b06ed4205128359', removed: [4908248443284244742]}),
  (n3:Trustgraph {key: 'lock', step: 6, token: 3, touched: 1799176257538}),
  (n4:Trustgraph {erased: 0, fits: '{"baseline": {"id": "baseline-2-7590ce6e5d7a4c619fde1b6142824a35", "at": "2027-01-05T19:10:46.562219+00:00", "counts": {"users": 1, "items": 1, "ratings": 1, "trusts": 0, "seen": 0, "imputed": 0, "imputed_trusts": 0, "recommended": 0}, "totals": [3.0, 0.0]}}', forgotten: [6233375163275678702], format: 2, graph: '624fba6f-3ce6-4bc6-9779-091a94656438', key: 'state', rating_scale: [1.0, 10.0], token: 3, trust_scale: 10.0, unfinished: ['load'], version: 'ed34d2f4-ee3a-4529-94c4-3294995b5cb1'}),
  (n5:User {id: '=bo'}),
  (n6:User {id: 'ann'}),
  (n6)-[:RATED {at: datetime('2024-03-01T10:20:30.123456000+00:00'), rating: 9.0}]->(n0),
  (n5)-[:RATED {at: datetime('1965-08-01T00:00:00.000000000+00:00'), rating: 7.0}]->(n0);
