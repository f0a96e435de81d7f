module github.com/factkey/factkey

go 1.26.8
