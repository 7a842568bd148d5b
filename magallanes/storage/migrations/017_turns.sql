-- The turn that a reply belongs to. A resume finds the reply by it, even if the turn's prompt would now differ.
ALTER TABLE all_ledger ADD turn text;

CALL scope('ledger');
