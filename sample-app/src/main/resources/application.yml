server:
  address: 127.0.0.1

spring:
  application:
    name: fastbus-sample
  main:
    banner-mode: "off"
  mvc:
    problemdetails:
      enabled: true
  servlet:
    multipart:
      enabled: false # A body is broadcast as it came, whatever its type.

fastbus:
  mode: retry

management:
  endpoints:
    web:
      exposure:
        include: health, prometheus, fastbus
  endpoint:
    health:
      show-details: always
  health:
    db:
      enabled: false # In an outage it would wait 30s for a connection.
