CREATE TABLE IF NOT EXISTS shop.books (isbn, title, price) AS
VALUES ('9780000000011', 'Oak and Ash', 12.50),
       ('9780000000028', 'The Elm', 8.00),
       ('9780000000035', 'Yew Trees', 21.90);
