-- Today's price of each book that someone wishes for.
LOAD dm.prices
  UPSERT KEY (isbn)
AS SELECT b.isbn, b.price, current_date AS priced_on
FROM inbox.wishes w
JOIN shop.books b ON b.isbn = w.isbn;
