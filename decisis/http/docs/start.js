// With no validatorUrl, Swagger UI would send the document's address to an outside service.
SwaggerUIBundle({ url: "openapi.json", dom_id: "#api", deepLinking: true, validatorUrl: null });
